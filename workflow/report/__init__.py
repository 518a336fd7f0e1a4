"""`weir report`: where a run's time went and what failed, as one HTML page that needs nothing else.

`timings` reads the event log, `critical`, `totals` and `failures` work on that, and `page` lays it
all out. Tables are plain HTML; only the timeline needs a script, which paints what is in view.
"""
