"""The facts that a card shows beside a call's arguments, as they are stored."""

Facts = dict[str, str]  # By label.
