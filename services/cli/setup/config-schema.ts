import { z } from "zod";
import { Config } from "../../../shared/protocol/config.ts";

/** The JSON Schema of fleet.yaml, for editors. */
export const configSchema = (): object =>
  z.toJSONSchema(Config, {
    io: "input",
    target: "draft-7",
    // A section that is left out is filled in, which zod cannot tell from its schema.
    override: ({ zodSchema, jsonSchema }) => {
      if (!(zodSchema instanceof z.ZodObject)) return;
      const shape: Record<string, z.ZodType> = zodSchema.shape;
      jsonSchema.required = jsonSchema.required?.filter((key) => !shape[key]!.safeParse(undefined).success);
      if (!jsonSchema.required?.length) delete jsonSchema.required;
    },
  });
