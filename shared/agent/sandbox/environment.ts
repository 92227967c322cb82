import { isAbsolute, join } from "node:path";

export type Variables = Record<string, string>;

const CERTIFICATES =
  /^(SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS|(REQUESTS|CURL|AWS)_CA_BUNDLE|GIT_SSL_CA(INFO|PATH)|PIP_CERT|CARGO_HTTP_CAINFO|NIX_SSL_CERT_FILE|npm_config_cafile)$/i;
const ALLOWED = [
  /^(PATH|LANG|LANGUAGE|LC_[A-Z]+|TZ|USER|LOGNAME|GIT_(AUTHOR|COMMITTER)_(NAME|EMAIL))$/,
  /^(https?|all|no)_proxy$/i,
  /^(JAVA_HOME|GOROOT|DOTNET_ROOT|ANDROID_HOME|(PYENV|RBENV)_VERSION|RUSTUP_TOOLCHAIN)$/,
  /^(npm_config_registry|YARN_(NPM_REGISTRY_SERVER|REGISTRY)|COREPACK_NPM_REGISTRY|PIP_((EXTRA_)?INDEX_URL|TRUSTED_HOST)|UV_(DEFAULT_INDEX|INDEX_URL))$/i,
  /^GO(PROXY|PRIVATE|NOPROXY|SUMDB|NOSUMDB)$/,
  CERTIFICATES,
];

export const pick = (env: NodeJS.ProcessEnv, wanted: (name: string) => boolean): Variables =>
  Object.fromEntries(Object.entries(env).flatMap(([name, value]) => (value && wanted(name) ? [[name, value]] : [])));

/** The part of Fleet's own environment that agents and commands get. */
export const allowedVariables = (env: NodeJS.ProcessEnv, passEnv: string[]): Variables =>
  pick(env, (name) => passEnv.includes(name) || ALLOWED.some((pattern) => pattern.test(name)));

export const certificatePaths = (env: NodeJS.ProcessEnv): string[] =>
  Object.values(pick(env, (name) => CERTIFICATES.test(name))).filter((path) => isAbsolute(path));

export const cacheVariables = (cache: string): Variables => ({
  npm_config_cache: join(cache, "npm"),
  pnpm_config_store_dir: join(cache, "pnpm"),
  YARN_CACHE_FOLDER: join(cache, "yarn"),
  COREPACK_HOME: join(cache, "corepack"),
  PIP_CACHE_DIR: join(cache, "pip"),
  UV_CACHE_DIR: join(cache, "uv"),
  GOMODCACHE: join(cache, "go"),
  GOCACHE: join(cache, "go-build"),
  // Go makes its cache read-only, which would keep anyone from deleting it.
  GOFLAGS: "-modcacherw",
});

/** Caches that have no variable of their own, by their place in a home. */
export const CACHES_IN_HOME = { ".cargo/registry": "cargo-registry", ".cargo/git": "cargo-git", ".m2/repository": "maven" };

/** The passwords of the URLs in a text. */
export const urlPasswords = (text: string): string[] => [...text.matchAll(/:\/\/[^\s/:@]*:([^\s/@]+)@/g)].map((match) => match[1]!);
