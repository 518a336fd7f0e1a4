"""`weir web`: the JSON API, and the page that is built on it. docs/web.md describes both.

`server` listens, and `app` joins the routes behind `guard`. `queries`, `logs` and `commands` answer
requests. A page holds one socket (`sockets`), on which it watches what is on its screen (`topics`);
`watching` makes each answer once, however many pages want it.
"""
