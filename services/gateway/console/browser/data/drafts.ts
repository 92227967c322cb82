import { create } from "zustand";
import { createJSONStorage, persist } from "zustand/middleware";

interface Draft {
  text: string;
  /** The same while the text is, so that sending again after a lost answer posts once. */
  id: string;
}

const useDrafts = create(
  persist<Record<string, Draft | undefined>>(() => ({}), { name: "fleet-drafts", storage: createJSONStorage(() => sessionStorage) }),
);

/** Text that a person is writing. It is still there after a look at another page, or a reload. */
export function useDraft(key: string): Draft & { write(text: string): void } {
  const draft = useDrafts((drafts) => drafts[key]) ?? { text: "", id: "" };
  return {
    ...draft,
    write: (text) => useDrafts.setState({ [key]: text ? { text, id: crypto.getRandomValues(new Uint32Array(4)).join("-") } : undefined }),
  };
}
