import { Search as SearchIcon } from "lucide-react";
import type { ReactNode } from "react";

export const Search = ({ label, value, onChange }: { label: string; value: string; onChange(value: string): void }): ReactNode => (
  <label className="search">
    <SearchIcon />
    <input
      type="search"
      aria-label={label}
      placeholder={label}
      aria-keyshortcuts="/"
      value={value}
      onChange={(event) => onChange(event.target.value)}
    />
  </label>
);

/** Whether a text has every word of a search, in any case. */
export function matcher(search: string): (text: string) => boolean {
  const words = search.toLowerCase().split(/\s+/).filter(Boolean);
  return (text) => words.every((word) => text.toLowerCase().includes(word));
}
