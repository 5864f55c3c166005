"""Many recordings through one piece of work: in parallel, past bad files, and resumably."""

from earmark.cli.batch.inputs import is_folder
from earmark.cli.batch.run import STANDARD_OUTPUT, check_output, concatenate, open_output, run_batch
from earmark.cli.batch.task import Task, cached_model, current_progress, file_digest

__all__ = [
    "STANDARD_OUTPUT",
    "Task",
    "cached_model",
    "check_output",
    "concatenate",
    "current_progress",
    "file_digest",
    "is_folder",
    "open_output",
    "run_batch",
]
