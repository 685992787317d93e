import { startEditors } from "./editor.js";
import { startMap } from "./map.js";
import { startPerson } from "./person.js";
import { startPlots } from "./plots.js";
import { startReview } from "./review.js";
import { startViewer } from "./viewer.js";

startPlots();
startMap();
startViewer();
startPerson();
startReview();
startEditors();
