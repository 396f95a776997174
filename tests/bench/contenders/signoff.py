"""This checkout."""

from tests.bench import internals
from tests.bench.contenders.release import Release


class Contender(Release):
    Store = internals.Store
