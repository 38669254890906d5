from .logs import read_logs as read_logs
from .morris import import_morris as import_morris
from .recordings import recordings as recordings
