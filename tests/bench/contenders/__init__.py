"""The workload, once for each library. Each module has a class `Contender`."""

FIRST = "baf7e80"  # The first release's commit.
PEERS = {
    FIRST: FIRST,
    "floor": "Floor",
    "langgraph": "LangGraph",
    "dbos": "DBOS",
    "openai_agents": "OpenAI Agents",
    "pydantic_ai": "Pydantic AI",
}
TITLES = {"signoff": "Signoff", **PEERS}


class Base:
    """Made with a database's URL and the model's."""

    def start(self, text):
        """Run until the refund awaits approval and that is committed. Returns a handle."""
        raise NotImplementedError

    def approve(self, handle):
        """Approve, run to the end, and return what `answer` needs."""
        raise NotImplementedError

    def settle(self):
        """Do any work that the cycles put off. It is timed with them."""

    def index(self):
        """Bring a search index up to date, if it keeps one. It is timed too, and shown apart."""

    def answer(self, outcome):
        """The final text. Reading it is not timed."""
        return outcome
