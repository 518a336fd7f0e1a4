// Runs before the views have been fetched, so that the server opens the run meanwhile.

import { settle, watch } from "./live.js";
import { read, route } from "./route.js";

addEventListener("hashchange", read);
read();
if (route.params.id) watch("run", { id: route.params.id });
settle();
