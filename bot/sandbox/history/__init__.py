"""A team's month with the example agents, played through the real engine on a virtual clock."""

from signoff.bot.sandbox.history.month import DAYS, Month, VirtualClock

__all__ = ["DAYS", "Month", "VirtualClock"]
