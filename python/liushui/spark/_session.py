"""What sweeps and factor builds both ask of a SparkSession, and of a task's surroundings."""

import hashlib
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import liushui
from liushui._base.arguments import DEFAULT_MEMORY_LIMIT, parse_bytes
from liushui._base.errors import Error
from liushui.spark._task_errors import MARK, noted_error

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

_MEGABYTE = 1 << 20
_LEAST_TASK_MEMORY = 64 * _MEGABYTE
_OLDEST_SPARK = (4, 1)


def require_classic(spark: object) -> "SparkSession":
    pyspark = _pyspark("use Spark")
    if ".connect." in type(spark).__module__:
        raise Error(
            "Spark Connect cannot send liushui's files to executors. Use a classic SparkSession, "
            "made with .master(...) rather than .remote(...)."
        )
    if not isinstance(spark, pyspark.sql.SparkSession):
        raise Error(f"A SparkSession is needed, not {spark!r}.")
    session: SparkSession = spark
    if session.sparkContext._jsc is None:
        raise Error("This SparkSession has been stopped. Start another.")
    if tuple(map(int, session.version.split(".")[:2])) < _OLDEST_SPARK:
        raise Error(f"liushui needs Spark 4.1 or later, but this is {session.version}.")
    return session


def active_session(purpose: str) -> "SparkSession":
    pyspark = _pyspark(purpose)
    try:
        return require_classic(pyspark.sql.SparkSession.active())
    except pyspark.errors.PySparkRuntimeError:
        raise Error(
            f"To {purpose}, start a SparkSession first: its Hadoop client does that."
        ) from None


@contextmanager
def session_for(master: str, name: str) -> Iterator["SparkSession"]:
    """For a command. Further settings come from Spark's own spark-defaults.conf."""
    pyspark = _pyspark("use --master")
    if pyspark.sql.SparkSession.getActiveSession() is not None:
        yield active_session("use --master")
        return
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    if master.startswith("local"):
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
    if shutil.which("java") is None and "JAVA_HOME" not in os.environ:
        raise Error("Spark needs Java 17 or later. Install it, or set JAVA_HOME.")
    try:
        spark = pyspark.sql.SparkSession.builder.master(master).appName(name).getOrCreate()
    except Exception as error:
        cause = " ".join(str(error).split("\n\tat ")[0].split())
        raise Error(f"Spark did not start on {master!r}: {cause}") from error
    try:
        yield spark
    finally:
        spark.stop()


def slots(spark: "SparkSession") -> int:
    """How many tasks run at once, when all the executors that were asked for have come."""
    executors = max(
        _number(spark, "spark.executor.instances", 0),
        _number(spark, "spark.dynamicAllocation.maxExecutors", 0),
    )
    asked = max(
        executors * _number(spark, "spark.executor.cores", 1), _number(spark, "spark.cores.max", 0)
    )
    cores = spark.sparkContext.defaultParallelism
    return max(1, (cores if _is_local(spark) else max(cores, asked)) // task_cores(spark))


def task_cores(spark: "SparkSession") -> int:
    return max(1, _number(spark, "spark.task.cpus", 1))


def task_memory(spark: "SparkSession") -> int:
    """Half of a task's share of what its container has outside the JVM. Python takes the rest."""
    if _is_local(spark):
        return parse_bytes(DEFAULT_MEMORY_LIMIT)
    factor = float(_setting(spark, "spark.executor.memoryOverheadFactor") or 0.1)
    overhead = _size(spark, "spark.executor.memoryOverhead", 0) or max(
        _size(spark, "spark.executor.minMemoryOverhead", 384),
        int(factor * _size(spark, "spark.executor.memory", 1024)),
    )
    outside = _size(spark, "spark.executor.pyspark.memory", 0) or overhead
    tasks = max(1, _number(spark, "spark.executor.cores", 1) // task_cores(spark))
    return max(_LEAST_TASK_MEMORY, outside // tasks // 2)


def task_threads() -> int:
    pyspark = sys.modules.get("pyspark")  # a task has imported it
    context = pyspark and pyspark.TaskContext.get()
    return 1 if context is None else max(1, int(context.cpus()))


def task_folder() -> Path:
    """Where an executor has room for scratch files. Spark removes it with the application."""
    folders = [name for name in os.environ.get("SPARK_LOCAL_DIRS", "").split(",") if name]
    return Path(folders[0] if folders else tempfile.gettempdir())


@contextmanager
def task_scratch() -> Iterator[Path]:
    """A folder for one task."""
    with tempfile.TemporaryDirectory(
        prefix="liushui-task-", dir=task_folder().absolute(), ignore_cleanup_errors=True
    ) as folder:
        yield Path(folder)


@contextmanager
def described(spark: "SparkSession", text: str) -> Iterator[None]:
    """Names this thread's jobs, and their stages, in Spark's UI."""
    context: Any = spark.sparkContext
    before = context.getLocalProperty("spark.job.description")
    context.setJobDescription(text)
    try:
        yield
    finally:
        if context._jsc is not None:
            context.setJobDescription(before)


@dataclass(frozen=True)
class Shipped:
    name: str

    def path(self) -> Path:
        """On the executor that asks."""
        return Path(_pyspark("run a task").SparkFiles.get(self.name))


def ship(spark: "SparkSession", path: Path) -> Shipped:
    """Sends a file to each executor once. Spark never updates a name, so the content gives it."""
    outbox = Path(_pyspark("use Spark").SparkFiles.getRootDirectory(), "liushui-outbox")
    outbox.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=outbox) as scratch:
        copy = Path(shutil.copyfile(path, Path(scratch, "copy")))
        with copy.open("rb") as content:
            digest = hashlib.file_digest(content, "sha256").hexdigest()
        sent = outbox / f"liushui-{digest[:32]}{path.suffix}"
        if not sent.exists():
            copy.replace(sent)
            spark.sparkContext.addFile(sent.as_uri())
    return Shipped(sent.name)


def guarded(function: Callable[..., Iterator[Any]]) -> Callable[..., Iterator[Any]]:
    """The same task, which first checks that the executor has this version of liushui."""
    import cloudpickle

    pickled, wanted, mark = cloudpickle.dumps(function), liushui.__version__, MARK

    # Sent by value, so it may use nothing of this module.
    def task(*arguments: Any) -> Iterator[Any]:
        import importlib
        import json
        import pickle
        import socket
        import sys

        try:
            found = f"liushui {importlib.import_module('liushui').__version__}"
        except ImportError:
            found = "no liushui"
        if found != f"liushui {wanted}":
            refusal = type("Error", (RuntimeError,), {"__module__": "liushui"})(
                f"The driver has liushui {wanted}, but {sys.executable} on the executor at "
                f"{socket.gethostname()} has {found}. Install the same version there, or send "
                "this environment with `liushui pack`."
            )
            refusal.add_note(mark + json.dumps({"message": str(refusal)}))
            raise refusal
        try:
            yield from pickle.loads(pickled)(*arguments)
        except Exception as error:
            importlib.import_module("liushui.spark._task_errors").note_parts(error)
            raise

    return task


@contextmanager
def plain_errors() -> Iterator[None]:
    """An `ls.Error` from a task arrives inside pages of Java's and Python's stacks."""
    try:
        yield
    except Error:
        raise
    except Exception as error:
        if found := noted_error(str(error)):
            raise found from None
        raise


def _pyspark(purpose: str) -> Any:
    try:
        import pyspark.sql
    except ImportError as error:
        raise Error(f"To {purpose}, install PySpark: pip install 'pyspark>=4.1'") from error
    return pyspark


def _is_local(spark: "SparkSession") -> bool:
    return re.fullmatch(r"local(\[.*\])?", spark.sparkContext.master) is not None


def _setting(spark: "SparkSession", key: str) -> str | None:
    value: str | None = spark.sparkContext.getConf().get(key)
    return value


def _number(spark: "SparkSession", key: str, otherwise: int) -> int:
    return int(float(_setting(spark, key) or otherwise))


def _size(spark: "SparkSession", key: str, megabytes: int) -> int:
    """In bytes. Spark reads a bare number as megabytes."""
    text = (_setting(spark, key) or str(megabytes)).strip()
    return int(text) * _MEGABYTE if text.isdigit() else parse_bytes(text)
