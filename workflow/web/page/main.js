// The page: a top bar, and the view that the address names.

import { h, mount, redraw } from "./dom.js";
import { offer, offers } from "./keys.js";
import { connection, settle } from "./live.js";
import { dialog } from "./parts/dialog.js";
import { runHeading, watchHeading } from "./parts/heading.js";
import { showKeys } from "./parts/help.js";
import { latestResult } from "./parts/results.js";
import { signInForm } from "./parts/sign_in.js";
import { disconnection, topBar } from "./parts/top_bar.js";
import { notice, waiting } from "./parts/widgets.js";
import { go, link, route } from "./route.js";
import { session } from "./session.js";
import { events } from "./views/events.js";
import { graph } from "./views/graph.js";
import { grid } from "./views/grid.js";
import { logs } from "./views/logs.js";
import { resources } from "./views/resources.js";
import { runs } from "./views/runs.js";
import { timeline } from "./views/timeline.js";
import { tree } from "./views/tree.js";

/** @import {Child} from "./dom.js" */

/** @type {Map<string, (id: string) => Child>} */
const RUN_VIEWS = new Map(Object.entries({ tree, grid, logs, timeline, graph, events }));

/** @returns {[Child, Child]} The run's heading, if there is one, and the view. */
function content() {
  const id = route.params.id,
    view = RUN_VIEWS.get(route.view);
  if (!view || !id) {
    document.title = "Weir";
    return [null, route.view === "resources" ? resources() : runs()];
  }
  const { data, error } = watchHeading(id);
  document.title = `${data?.status.state ? `${data.status.state}: ` : ""}${id} · Weir`;
  if (error)
    return [
      null,
      notice("This run cannot be shown", error, h("a", { href: link("") }, "All runs")),
    ];
  const isNew = data?.status.is_loaded && !data.status.seq;
  return [
    runHeading(id, data, [...RUN_VIEWS.keys()]),
    isNew ? notice("Nothing to show", `${id}: ${data.status.note}.`) : view(id),
  ];
}

function page() {
  offers.length = 0;
  if (!session.token) return [signInForm()];
  if (!session.user)
    return [topBar(), disconnection(), h("main", {}, !connection.hasFailed && waiting())];
  offer("?", "these keys", showKeys);
  offer("b", "all runs", () => go(link("")));
  offer("r", "resources", () => go(link("resources")));
  const [heading, view] = content();
  const place = {
    key: `${route.view} ${route.params.id}`,
    class: connection.isOpen ? "" : "stale",
  };
  return [topBar(), disconnection(), heading, h("main", place, view), latestResult(), dialog()];
}

addEventListener("resize", redraw);
mount(/** @type {Element} */ (document.getElementById("app")), () => {
  const made = page();
  settle();
  return made;
});
