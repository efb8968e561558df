"""Runs a case under a fault, at many points. This runs in a child that has fault_shim.c preloaded.

LIUSHUI_FAULT_POINTS=1000 tries that many points for each case and fault, which is all of them.
"""

import ctypes
import enum
import functools
import os
import random
import shutil
import signal
import tempfile
import time
import traceback
import warnings
from contextlib import contextmanager

import liushui as ls

NEVER = 1 << 40
LONGER_THAN_A_LEASE = 61 * 60


class Fault(enum.IntEnum):
    NONE = 0
    FULL_DISK = 1
    FAILED_CALL = 2
    SHORT_TRANSFERS = 3
    READ_ONLY = 4
    KILL = 5
    RENAMED = 6
    OVERWRITTEN = 7


class Case:
    """An action on the files under `root`."""

    points = 8
    source = None
    """A file that `prepare` wrote another version of, as `replacement`."""
    watched = None
    """Where the calls are at which `source` is replaced, if not all under `root`."""

    def __init__(self, root):
        self.root = root
        self.datadir, self.cache = root / "data", root / "cache"
        self.replacement = root / "replacement"

    def prepare(self):
        raise NotImplementedError

    def act(self):
        """Returns what its user is told, in a form that compares equal."""
        raise NotImplementedError

    def stored(self):
        """The things that must each be as before the action, or as after it."""
        files = (path for path in self.datadir.rglob("[!.]*") if path.is_file())
        return {
            str(path).replace(".aside", ""): path.read_bytes()
            for path in files
            if not any(part[0] == "." for part in path.relative_to(self.datadir).parts)
        }

    def files(self):
        """But for locks, which are few and stay, and cache entries that a later action can use."""
        return {
            path
            for path in self.root.rglob("*")
            if ".locks" not in path.parts
            and not (path.is_relative_to(self.cache) and path.is_dir())
            and (path.suffix != ".entry" or path.name.startswith("python-"))
        }


class Trials:
    def __init__(self, kind, folder):
        warnings.simplefilter("ignore")
        self.case, self._template = kind(folder / "root"), folder / "template"
        self.case.root.mkdir(parents=True)
        use_temporary_folder(folder.parent / "temporary")
        self.case.prepare()
        shutil.rmtree(self.case.cache, ignore_errors=True)
        shutil.copytree(self.case.root, self._template)
        self.before = self.case.stored()
        self.result, self.after, self.files = self.case.act(), self.case.stored(), self.case.files()

    def reset(self):
        shutil.rmtree(self.case.root)
        shutil.copytree(self._template, self.case.root)

    @contextmanager
    def armed(self, fault, point=NEVER, under=None):
        shim, case = ctypes.CDLL(None), self.case
        paths = (under or case.root, case.replacement, case.source or "")
        shim.arm(fault, ctypes.c_long(point), *map(os.fsencode, paths))
        try:
            yield
        finally:
            self.calls = shim.disarm()

    def points(self, fault, under=None):
        """Seeded, and spread over the whole action."""
        self.reset()
        with self.armed(fault, under=under):
            self.case.act()
        count = min(self.calls, int(os.environ.get("LIUSHUI_FAULT_POINTS", self.case.points)))
        assert count > 2, "the shim sees nothing of this action"
        calls, chance = self.calls, random.Random(fault)
        for part in range(count):
            self.reset()
            yield chance.randrange(part * calls // count, (part + 1) * calls // count)

    def attempt(self, fault, point=NEVER, under=None):
        """The result, or the error, which must say where the trouble is."""
        try:
            with self.armed(fault, point, under):
                return self.case.act()
        except ls.Error as error:
            told = error
        assert str(self.case.root) in str(told) or "changed during" in str(told), told
        return told

    def check_whole(self):
        now = self.case.stored()
        for name in {*self.before, *now}:
            assert now.get(name) in (self.before.get(name), self.after.get(name)), name

    def check_the_next_run_mends_all(self):
        for path in self.case.cache.rglob("*"):
            os.utime(path, (time.time() - LONGER_THAN_A_LEASE,) * 2)
        assert self.case.act() == self.result
        assert self.case.stored() == self.after
        assert self.case.files() == self.files, self.case.files() ^ self.files


@functools.cache
def trials_of(kind, folder):
    return Trials(kind, folder / kind.__name__)


def use_temporary_folder(folder):
    folder.mkdir(exist_ok=True)
    tempfile.tempdir = os.environ["TMPDIR"] = str(folder)


@contextmanager
def noting(point):
    try:
        yield
    except Exception as error:
        error.add_note(f"with the fault at call {point}")
        raise


def in_a_fork(work):
    """Returns the exit code, which is 0 if `work` returns."""
    if (child := os.fork()) == 0:
        try:
            work()
            os._exit(0)
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(1)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def fail_at_many_points(kind, fault, folder):
    """Returns the messages."""
    trials, messages = trials_of(kind, folder), []
    for point in trials.points(fault):
        with noting(point):
            if isinstance(result := trials.attempt(fault, point), ls.Error):
                messages.append(str(result))
                trials.check_whole()
                if fault == Fault.FULL_DISK:  # removing still works, so no space may stay taken
                    assert not trials.case.files() - trials.files
            else:
                assert result == trials.result
                assert trials.case.stored() == trials.after
            trials.check_the_next_run_mends_all()
    return messages


def kill_at_many_points(kind, folder):
    trials, kills = trials_of(kind, folder), 0
    for point in trials.points(Fault.KILL):
        with noting(point):
            code = in_a_fork(lambda point=point: trials.attempt(Fault.KILL, point))
            assert code in (-signal.SIGKILL, 0)  # with threads, the number of calls may vary
            kills += code != 0
            trials.check_whole()
            trials.check_the_next_run_mends_all()
    assert kills > 2


def transfer_by_halves(kind, folder):
    trials = trials_of(kind, folder)
    trials.reset()
    assert trials.attempt(Fault.SHORT_TRANSFERS) == trials.result
    assert trials.calls > 5
    assert (trials.case.stored(), trials.case.files()) == (trials.after, trials.files)


def make_read_only(kind, place, folder):
    """Returns the message, or None if the result was right."""
    trials = trials_of(kind, folder)
    trials.reset()
    result = trials.attempt(Fault.READ_ONLY, under=trials.case.root / place)
    if isinstance(result, ls.Error):
        assert trials.case.stored() == trials.before
        return str(result)
    assert result == trials.result
    assert (trials.calls > 0) == (place == "cache")  # a reader tries to write nowhere else
    return None


def take_permission_away(kind, places, refusal, folder):
    """Here the system refuses, and not the shim. Without `refusal` the result must be right."""

    def act():
        give_up_privileges()
        assert not any(os.access(path, os.W_OK) for path in paths)
        result = trials.attempt(Fault.NONE)
        assert refusal in str(result) if refusal else result == trials.result, result

    trials = trials_of(kind, folder)
    trials.reset()
    trials.case.cache.mkdir(exist_ok=True)
    tops = [trials.case.root / place for place in places]
    paths = {path: path.stat().st_mode for top in tops for path in (top, *top.rglob("*"))}
    for path, mode in paths.items():
        path.chmod(mode & ~0o222)
    code = in_a_fork(act)
    for path, mode in paths.items():
        path.chmod(mode)
    assert code == 0
    assert trials.case.stored() == trials.before


def give_up_privileges():
    """So that root, too, is bound by the modes of files."""
    version_3, no_capabilities = (ctypes.c_uint32 * 2)(0x20080522), (ctypes.c_uint32 * 6)()
    assert ctypes.CDLL(None).capset(version_3, no_capabilities) == 0


def replace_at_many_points(kind, fault, folder):
    """Returns which of "old", "new" and "refused" were seen."""
    trials, seen = trials_of(kind, folder), set()
    case = trials.case
    trials.reset()
    case.replacement.replace(case.source)
    new = case.act()
    assert new != trials.result
    for point in trials.points(fault, case.watched):
        with noting(point):
            result = trials.attempt(fault, point, case.watched)
            if isinstance(result, ls.Error):
                is_torn = f"{case.source} is not a readable Parquet file" in str(result)
                assert "changed" in str(result) or (is_torn and fault == Fault.OVERWRITTEN), result
            else:
                assert result in (trials.result, new)
            seen.add("refused" if isinstance(result, ls.Error) else ["old", "new"][result == new])
            assert case.act() == new
    return seen


def read_with_a_read_only_cache(kind, folder):
    """Returns the warnings and the figures of a second run."""
    trials = trials_of(kind, folder)
    trials.reset()
    trials.case.act()
    with trials.armed(Fault.READ_ONLY, under=trials.case.cache):
        runs = [ls.Backtest(trials.case.data(), ls.Rotation("close", 1)).run() for _ in "12"]
    return runs[1].warnings, runs[1].stats


def read_with_a_stand_in_that_others_can_write(kind, folder):
    trials = trials_of(kind, folder)
    trials.reset()
    stand_in = folder / "temporary" / f"liushui-cache-{os.geteuid()}"
    stand_in.mkdir(exist_ok=True)
    stand_in.chmod(0o777)
    try:
        return str(trials.attempt(Fault.READ_ONLY, under=trials.case.cache))
    finally:
        shutil.rmtree(stand_in)
