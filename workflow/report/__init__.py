"""`weir report`: where a run's time went and what failed, as one HTML page that needs nothing else.

`stretches` reads a few cycles at a time into `timings`, `critical`, `totals` and `failures` work on
those, and `page` lays it all out. Tables are plain HTML; only the timeline needs a script, which
paints what is in view.
"""
