"""Submits programs to the test cluster as a user would, and reaches HDFS without Spark."""

import os
import shlex
import sys
import time
import urllib.parse
import urllib.request
from contextlib import suppress

import psutil

import spark_sessions
from clusters import processes
from clusters.daemon import DIRECT, get_json
from clusters.spark import spark_home

_QUICK_JVM = "-XX:TieredStopAtLevel=1"
_FOR_TESTS = {
    "spark.yarn.jars": f"local:{spark_home()}/jars/*",
    "spark.yarn.am.extraJavaOptions": _QUICK_JVM,
    "spark.driver.extraJavaOptions": _QUICK_JVM,
    "spark.executor.extraJavaOptions": _QUICK_JVM,
    "spark.yarn.maxAppAttempts": "1",
    "spark.yarn.am.waitTime": "600s",
    # Or the first executor to come could do all the work.
    "spark.scheduler.minRegisteredResourcesRatio": "1.0",
    "spark.scheduler.maxRegisteredResourcesWaitingTime": "600s",
}
_RUN_SECONDS = 1500


class Yarn:
    def __init__(self, cluster):
        self.cluster = cluster
        self.hdfs = cluster.addresses["hdfs"]

    def submit(self, command, cwd):
        """Runs spark-submit with no PYTHONPATH, which Spark would hand on to the containers."""
        _write_drivers_python(cwd)
        path = os.pathsep.join([str(cwd), str(spark_home() / "bin"), os.environ["PATH"]])
        self.run(command, cwd, {}, PATH=path, PYTHONPATH=None, PYSPARK_PYTHON=None)

    def run(self, command, cwd, settings, **variables):
        """Its output. Meanwhile no container, and no driver, may listen beyond loopback."""
        events = {"spark.eventLog.dir": self.cluster.addresses["spark.eventLog.dir"]}
        defaults = (spark_sessions.SETTINGS | _FOR_TESTS | events | settings).items()
        (cwd / "conf").mkdir()
        (cwd / "conf/spark-defaults.conf").write_text("".join(f"{k} {v}\n" for k, v in defaults))
        homes = {
            "SPARK_HOME": str(spark_home()),
            "SPARK_CONF_DIR": str(cwd / "conf"),
            "HADOOP_CONF_DIR": self.cluster.addresses["HADOOP_CONF_DIR"],
        }
        env = {k: v for k, v in (os.environ | homes | variables).items() if v is not None}
        with (cwd / "stdout").open("wb") as out, (cwd / "stderr").open("wb") as err:
            child = psutil.Popen(command, cwd=cwd, env=env, stdout=out, stderr=err)
        try:
            status = self._watch(child)
        finally:
            processes.kill_with_descendants([child])
        stdout, stderr = ((cwd / name).read_text("utf-8") for name in ("stdout", "stderr"))
        assert status == 0, stderr[-6000:] + stdout[-6000:] + self._drivers_output()
        return stdout

    def _watch(self, child):
        deadline = time.monotonic() + _RUN_SECONDS
        while time.monotonic() < deadline:
            self.cluster.check()
            processes.require_loopback(processes.listeners(processes.with_descendants([child])))
            with suppress(psutil.TimeoutExpired):
                return child.wait(5)
        return "still running"

    def _drivers_output(self):
        logs = self.cluster.folder.glob("nodemanager-*/logs/*/container_*_000001/stdout")
        newest = max(logs, key=lambda log: log.parent.name, default=None)
        return newest.read_text("utf-8")[-6000:] if newest else ""

    def application(self, name):
        """What the ResourceManager says of it, once it has ended."""
        url = f"{self.cluster.addresses['resourcemanager']}/ws/v1/cluster/apps"

        def ended():
            (found,) = (app for app in get_json(url)["apps"]["app"] if app["name"] == name)
            return found["finishedTime"] and found

        return _once_there(ended)

    def history(self, name, path):
        """What the History Server answers for `path` under the application."""
        root = f"{self.cluster.addresses['history']}/api/v1/applications"

        def listed():
            return [app for app in get_json(f"{root}?status=completed") if app["name"] == name]

        (found,) = _once_there(listed)
        attempt = found["attempts"][0].get("attemptId")  # only in cluster mode
        return get_json("/".join(filter(None, [root, found["id"], attempt, path])))

    def upload(self, source, url):
        """A file, or a folder with all that is in it."""
        if source.is_dir():
            for each in source.iterdir():
                self.upload(each, f"{url}/{each.name}")
            return
        target = get_json(self._web(url, "CREATE&noredirect=true"), method="PUT")["Location"]
        DIRECT.open(urllib.request.Request(target, source.read_bytes(), method="PUT")).close()

    def download(self, url, to):
        entries = get_json(self._web(url, "LISTSTATUS"))["FileStatuses"]["FileStatus"]
        for name in (entry["pathSuffix"] for entry in entries):
            if name:
                self.download(f"{url}/{name}", to / name)
            else:
                to.parent.mkdir(parents=True, exist_ok=True)
                with DIRECT.open(self._web(url, "OPEN")) as response:
                    to.write_bytes(response.read())
        return to

    def _web(self, url, operation):
        path = urllib.parse.quote(url.removeprefix(self.hdfs))
        user = psutil.Process().username()
        root = self.cluster.addresses["namenode"]
        return f"{root}/webhdfs/v1{path}?user.name={user}&op={operation}"


def _write_drivers_python(folder):
    """`python` is this one, which finds liushui wherever this process did."""
    script = folder / "python"
    path = shlex.quote(os.environ["PYTHONPATH"])
    python = shlex.quote(sys.executable)
    script.write_text(f'#!/bin/sh\nPYTHONPATH="$PYTHONPATH":{path} exec {python} "$@"\n')
    script.chmod(0o755)


def _once_there(ask):
    deadline = time.monotonic() + 300
    while not (answer := ask()):
        assert time.monotonic() < deadline, "no answer in time"
        time.sleep(1)
    return answer
