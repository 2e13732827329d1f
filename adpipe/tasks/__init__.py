"""What adpipe can say of a video. Everything above this package loops over TASKS."""

from typing import TYPE_CHECKING

from adpipe.errors import InputError
from adpipe.lazy import resolve

if TYPE_CHECKING:  # `--help` lists the tasks, and must not wait for their libraries
    from adpipe.tasks.task import Task

# Their order is that of their columns in `videos`.
TASKS = {
    "scenes": "adpipe.tasks.scenes:TASK",
    "sponsors": "adpipe.tasks.sponsors:TASK",
    "repeats": "adpipe.tasks.repeats:TASK",
}
WITHOUT_TRUTH = ("repeats",)  # `evaluate` does not offer them
# Further ways to score a task's tables, for `evaluate`.
EVALUATIONS = {"promotions": "adpipe.tasks.sponsors:PROMOTIONS"}


def get_task(name: str) -> "Task":
    if name not in TASKS:
        raise InputError(f"unknown task {name!r}; choose from {', '.join(TASKS)}")
    return resolve(TASKS[name])


def all_tasks() -> list["Task"]:
    return list(map(get_task, TASKS))
