import { z } from "zod";
import { Config } from "../../../shared/protocol/config.ts";

/** The JSON Schema of fleet.yaml, for editors. */
export const configSchema = (): object =>
  z.toJSONSchema(Config, {
    io: "input",
    target: "draft-7",
    // zod cannot see the default of a key that it reads leniently, or that a whole section may be left out.
    override: ({ zodSchema, jsonSchema }) => {
      if (!(zodSchema instanceof z.ZodObject)) return;
      const absent = Object.entries<z.ZodType>(zodSchema.shape).map(([key, schema]) => ({ key, ...schema.safeParse(undefined) }));
      for (const { key, data } of absent) {
        if (typeof data !== "object") Object.assign(jsonSchema.properties![key]!, { default: data });
      }
      jsonSchema.required = absent.filter(({ success }) => !success).map(({ key }) => key);
    },
  });
