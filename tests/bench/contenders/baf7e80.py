"""The first release."""

from tests.bench import first_internals
from tests.bench.contenders.release import Release


class Contender(Release):
    Store = first_internals.Store
