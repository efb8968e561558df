"""The sessions and clusters that the other tests here rely on."""

from executors import wait_for_executors


def test_a_session_runs_the_engine_and_reports_its_stages(each_spark, rest):
    def version(_):
        from liushui._base import native

        return native.core.version(), 1

    with rest.watch() as seen:
        counts = each_spark.sparkContext.range(4, numSlices=2).map(version).reduceByKey(max, 1)
        assert counts.collect() == [version(0)]

    assert [job["status"] for job in seen.jobs] == ["SUCCEEDED"]
    assert [len(rest.tasks(stage)) for stage in seen.stages] == [2, 1]


def test_a_killed_executor_is_seen_to_die(standalone, kill_executor, rest):
    killed = kill_executor()
    wait_for_executors(standalone, without=[killed])

    (lost,) = (each for each in rest.get("allexecutors") if each["id"] == killed)
    assert not lost["isActive"]
