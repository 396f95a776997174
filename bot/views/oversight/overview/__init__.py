"""The figures of the console's overview: trends by day, decisions by whom, and gates to look at."""
