import { useMutation } from "@tanstack/react-query";
import type { LucideIcon } from "lucide-react";
import { type ReactNode, useState } from "react";
import { send } from "../data/http.ts";
import { Dialog } from "./dialog.tsx";
import { Problem } from "./notices.tsx";

interface Props {
  label: string;
  Icon: LucideIcon;
  question: string;
  effect: string;
  route: string;
  body?: object;
}

/** A button that says what it will do before it does it. */
export function Confirmed({ label, Icon, question, effect, route, body }: Props): ReactNode {
  const [asking, setAsking] = useState(false);
  const close = (): void => setAsking(false);
  const action = useMutation({ mutationFn: () => send(route, body), onSuccess: close });
  return (
    <>
      <button onClick={() => (action.reset(), setAsking(true))}>
        <Icon />
        {label}
      </button>
      {asking && (
        <Dialog title={question} onClose={close}>
          <p>{effect}</p>
          <Problem error={action.error} />
          <div className="buttons">
            <button onClick={close}>Cancel</button>
            <button className="danger" disabled={action.isPending} onClick={() => action.mutate()}>
              {label}
            </button>
          </div>
        </Dialog>
      )}
    </>
  );
}
