"""What people did and judged, with no model: measures, tests and quality flags."""
