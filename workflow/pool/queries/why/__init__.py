"""Why a task is not running, read from the same state that the pool decides by.

`findings` says what holds one task up and where to look next, `trace` follows that upstream within
a budget, `chains` picks the chains worth reading, and `query` is the front. Text is made only
for what is shown, so a family of thousands costs a glance at each member.
"""
