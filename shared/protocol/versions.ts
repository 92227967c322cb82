export const isAtLeast = (version: string, least: string): boolean => version.localeCompare(least, "en", { numeric: true }) >= 0;
