import { runService } from "../../shared/runtime/service.ts";
import { serveCouncil } from "./council.ts";

await runService("council", process.env, serveCouncil);
