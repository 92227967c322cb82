import type { Environment } from "../../../shared/git/run.ts";

export interface Login {
  username: string;
  password: string;
}

const HELPER = `!f() { test "$1" = get && printf 'username=%s\\npassword=%s\\n' "$FLEET_GIT_USERNAME" "$FLEET_GIT_PASSWORD"; }; f`;

/** Variables that give git a login for the host of `url` and no other. They add to the settings that `env` already holds. */
export function credentialEnv(url: string, { username, password }: Login, env: Environment): Environment {
  if (!/^https?:/.test(url)) return {};
  const key = `credential.${new URL(url).origin}.helper`;
  const first = Number(env.GIT_CONFIG_COUNT ?? 0);
  return {
    GIT_CONFIG_COUNT: String(first + 2),
    // The empty value drops the user's own helpers, which would otherwise save the login to a file.
    [`GIT_CONFIG_KEY_${first}`]: key,
    [`GIT_CONFIG_VALUE_${first}`]: "",
    [`GIT_CONFIG_KEY_${first + 1}`]: key,
    [`GIT_CONFIG_VALUE_${first + 1}`]: HELPER,
    FLEET_GIT_USERNAME: username,
    FLEET_GIT_PASSWORD: password,
  };
}
