import type { ReactNode } from "react";
import { create } from "zustand";

const MINUTE = 60_000;
const money = new Intl.NumberFormat("en", { style: "currency", currency: "USD" });
const short = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
const whole = new Intl.NumberFormat("en");
const day = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });
const time = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });
const full = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

export const dollars = (usd: number): string => money.format(usd);
export const compact = (count: number): string => short.format(count);
export const counted = (count: number, noun: string): string => `${whole.format(count)} ${noun}${count === 1 ? "" : "s"}`;
export const dayOf = (at: number): string => day.format(at);
export const timeOf = (at: number): string => time.format(at);
export const sentence = (word: string): string => word.charAt(0).toUpperCase() + word.slice(1).replaceAll("-", " ");

/** Spells out the characters that could make text read differently from what it is. */
export const revealed = (text: string): string =>
  text.replace(/[\u202a-\u202e\u2066-\u2069\u{e0000}-\u{e007f}]/gu, (mark) => `<U+${mark.codePointAt(0)!.toString(16).toUpperCase()}>`);

const useNow = create(() => Date.now());
setInterval(() => useNow.setState(Date.now(), true), MINUTE / 2);

function since(at: number, now: number): string {
  const minutes = Math.floor((now - at) / MINUTE);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes} min ago`;
  return minutes < 24 * 60 ? `${Math.floor(minutes / 60)} h ago` : dayOf(at);
}

export function When({ at, clock = false }: { at: number; clock?: boolean }): ReactNode {
  const now = useNow();
  const onTheClock = (): string => (dayOf(at) === dayOf(now) ? timeOf(at) : `${dayOf(at)}, ${timeOf(at)}`);
  return <time title={full.format(at)}>{clock ? onTheClock() : since(at, now)}</time>;
}
