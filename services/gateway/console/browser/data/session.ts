import { create } from "zustand";
import { persist } from "zustand/middleware";

export const useSession = create(persist<{ session: string | null }>(() => ({ session: null }), { name: "fleet-session" }));

// Signing in or out in one tab does so in the others.
addEventListener("storage", () => void useSession.persist.rehydrate());
