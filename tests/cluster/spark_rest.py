"""What Spark itself says about an application, through its monitoring API."""

from contextlib import contextmanager
from dataclasses import dataclass, field

from clusters.daemon import get_json


@dataclass
class Activity:
    """Jobs and stage attempts as the API gives them, oldest first. Skipped stages are left out."""

    jobs: list = field(default_factory=list)
    stages: list = field(default_factory=list)


class Rest:
    def __init__(self, spark):
        self._context = spark.sparkContext

    def get(self, path):
        """The answer for `path` under this application, such as "jobs" or "allexecutors"."""
        # The API is fed by a queue of events, so it lags behind a job that has just returned.
        self._context._jsc.sc().listenerBus().waitUntilEmpty(120_000)
        context = self._context
        return get_json(f"{context.uiWebUrl}/api/v1/applications/{context.applicationId}/{path}")

    def tasks(self, stage):
        """Every task attempt of one of `Activity.stages`."""
        return self.get(f"stages/{stage['stageId']}/{stage['attemptId']}/taskList?length=100000")

    @contextmanager
    def watch(self):
        """Gives an Activity that, once the block has ended, holds what ran inside it."""
        last = max((job["jobId"] for job in self.get("jobs")), default=-1)
        earlier = {_attempt(stage) for stage in self.get("stages")}
        activity = Activity()
        yield activity
        jobs = (job for job in self.get("jobs") if job["jobId"] > last)
        activity.jobs = sorted(jobs, key=lambda job: job["jobId"])
        ran = (stage for stage in self.get("stages") if stage["status"] != "SKIPPED")
        activity.stages = sorted((s for s in ran if _attempt(s) not in earlier), key=_attempt)


def _attempt(stage):
    return stage["stageId"], stage["attemptId"]
