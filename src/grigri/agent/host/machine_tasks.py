"""Tasks on the machine itself. Each runs at most once, in a thread of its own."""

import pwd
from contextlib import suppress
from functools import partial
from pathlib import Path

from grigri.agent.execution.commands import (
    CommandResult,
    finish_task,
    interrupted_end,
    lock_for,
    run_task,
)
from grigri.agent.execution.context import new_context_id
from grigri.agent.execution.environment import machine_environment
from grigri.agent.execution.processes import spawn
from grigri.agent.layout import Layout
from grigri.agent.services import Services
from grigri.agent.unit.journal import Journal, Running, Unsent
from grigri.wire.view import TaskView, View


def _command_user(layout: Layout) -> str:
    """As in Juju it is ubuntu, but the agent's own where ubuntu could not become root."""
    tools = [layout.juju_exec.with_name(name) for name in ("sudo", "setpriv")]
    # In an ordinary user's sandbox the host's sudo belongs to nobody, and cannot raise anyone.
    has_tools = all(tool.exists() and tool.stat().st_uid == 0 for tool in tools)
    has_one_user = Path("/proc/self/uid_map").read_bytes().split()[2:] == [b"1"]
    with suppress(KeyError):
        if has_tools and not has_one_user:
            return pwd.getpwnam("ubuntu").pw_name
    return ""


def _journal_name(task: TaskView) -> str:
    return f"{task.id}-{task.history}.json" if task.history else f"{task.id}.json"


class MachineTasks:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._taken: set[str] = set()  # by the names of their journals
        self._active: set[str] = set()
        self._journals = {path.name for path in services.layout.tasks.glob("*.json")}

    def update(self, view: View) -> None:
        tasks = {_journal_name(t): t for t in view.tasks if t.receiver == view.machine.id}
        for name, task in tasks.items():
            if name not in self._taken:
                self._active.add(name)
                spawn(partial(self._work, task))
        self._taken = set(tasks)
        self._journals |= self._taken
        for name in self._journals - self._taken - self._active:
            (self._services.layout.tasks / name).unlink(missing_ok=True)
            self._journals.remove(name)

    def _work(self, task: TaskView) -> None:
        try:
            self._run_once(task)
        except Exception as error:  # the fault stays with this task
            failure = CommandResult("failed", f"cannot run the task: {error}")
            finish_task(self._services, failure.as_end_of(task.id), task.history)
        finally:
            self._active.discard(_journal_name(task))

    def _run_once(self, task: TaskView) -> None:
        journal = Journal(self._services.layout.tasks / _journal_name(task))
        if journal.record.running is None:
            with lock_for(self._services, task).held():
                context = new_context_id(f"task-{task.id}")
                user = _command_user(self._services.layout)
                login = {"HOME": pwd.getpwnam(user or "root").pw_dir, "USER": user or "root"}
                environment = machine_environment(self._services.view, context) | login
                journal.save(running=Running(context, task=task.id))
                result = run_task(self._services, task, Path("/"), environment, user=user)
                journal.save(unsent=Unsent(task_end=result.as_end_of(task.id)))
        unsent = journal.record.unsent
        end = (unsent and unsent.task_end) or interrupted_end(task.id)
        finish_task(self._services, end, task.history)
