"""The general importer, under the name that rat labs' scripts know."""

from ..data.operant.importing import import_events

import_rats = import_events
