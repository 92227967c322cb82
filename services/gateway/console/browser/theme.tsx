import { Moon, Sun, SunMoon } from "lucide-react";
import type { ReactNode } from "react";
import { create } from "zustand";
import { persist } from "zustand/middleware";

const NEXT = { system: "light", light: "dark", dark: "system" } as const;
const ICONS = { system: SunMoon, light: Sun, dark: Moon };

const useTheme = create(persist<{ theme: keyof typeof NEXT }>(() => ({ theme: "system" }), { name: "fleet-theme" }));
const apply = (): void => void (document.documentElement.dataset.theme = useTheme.getState().theme);
useTheme.subscribe(apply);
apply();

export function ThemeButton(): ReactNode {
  const { theme } = useTheme();
  const Icon = ICONS[theme];
  return (
    <button
      className="icon"
      aria-label={`Theme: ${theme}`}
      title={`Theme: ${theme}`}
      onClick={() => useTheme.setState({ theme: NEXT[theme] })}
    >
      <Icon />
    </button>
  );
}
