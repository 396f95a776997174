"""While Slack's requests queue, other work waits for them, and none of it is lost."""

from contextlib import ExitStack, contextmanager

from signoff.jobs.rush import BEGINS_AT, ENDS_BELOW, Rush
from tests.support.world import MORGAN, RILEY


@contextmanager
def in_progress(rush, count):
    with ExitStack() as requests:
        for _ in range(count):
            requests.enter_context(rush.request_in_progress())
        yield


def test_a_lull_does_not_end_a_rush_and_a_few_requests_do_not_begin_one():
    ends = []
    rush = Rush(lambda: ends.append(rush.is_on))

    with in_progress(rush, ENDS_BELOW):
        with in_progress(rush, BEGINS_AT - ENDS_BELOW - 1):
            assert not rush.is_on
            with in_progress(rush, 1):
                assert rush.is_on
        assert (rush.is_on, ends) == (True, [])

    assert ends == [False]


def test_sending_gives_way_to_requests_but_does_not_stop(lite):
    channels = ["C0GENERAL", "C0FINANCE", "C0LEGAL"]
    runtime = lite.deploy().send_from_commits().service.runtime

    def posted():
        lite.send()
        return sum(len(lite.slack.messages(channel)) for channel in channels)

    with in_progress(runtime.rush, BEGINS_AT):
        for channel in channels:
            lite.slack.command(RILEY, "refunds Go", channel)
        assert posted() == 0
        runtime.lanes.open_due()
        assert posted() == 1
    lite.slack.command(RILEY, "refunds Go", channels[0])
    assert posted() == 2


def test_held_jobs_and_messages_go_as_the_rush_ends_with_no_poll(lite):
    runtime = lite.deploy().service.runtime
    tasks, queued = (runtime._enqueuer, runtime._outbox), runtime.queue.rq.get_jobs
    runtime.wake("t-first")  # This opens the line, on which later jobs would go at once.
    runtime._jobs.flush()

    with in_progress(runtime.rush, BEGINS_AT):
        for task in tasks:
            task._woken.clear()
        runtime.wake("t-second")
        assert [job.args[0] for job in queued()] == ["t-first"]
        assert not any(task._woken.is_set() for task in tasks)

    assert all(task._woken.is_set() for task in tasks)
    runtime._jobs.flush()
    assert [job.args[0] for job in queued()] == ["t-first", "t-second"]


def test_the_sweep_does_not_wait_for_a_rush_to_end(lite, bank):
    bank.deploy(lite, approval=True).ask()
    runtime = lite.service.runtime
    runtime._jobs.flush()
    runtime.queue.rq.connection.flushall()

    with in_progress(runtime.rush, BEGINS_AT):
        lite.slack.click(MORGAN, lite.card, "Approve")
        assert runtime.queue.rq.count == 0
        runtime.queue.sweep_once(lite.database)
        assert [job.args[0] for job in runtime.queue.rq.get_jobs()] == [lite.thread.row.id]
