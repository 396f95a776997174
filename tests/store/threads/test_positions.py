from signoff.store.threads import positions
from tests.bot.http.kit import ask, serve
from tests.support.world import MORGAN


def test_one_read_takes_as_many_threads_as_can_be_watched_and_shows_which_moved(world):
    serve(world)
    moved, still = (ask(world).json()["id"] for _ in range(2))
    ids = [moved, still, "\0", "{a,b}", *(f"t-{number}" for number in range(5000))]
    before = positions.read(world.database, ids)

    world.slack.click(MORGAN, world.cards()[0], "Approve")

    after = positions.read(world.database, ids)
    assert before.keys() == after.keys() == {moved, still}
    assert [each for each in after if after[each] != before[each]] == [moved]
