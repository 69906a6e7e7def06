// The code editor. The build bundles this with CodeMirror, as python/editor.js.
import { defaultKeymap, history, historyKeymap, indentWithTab } from "@codemirror/commands";
import { python } from "@codemirror/lang-python";
import { bracketMatching, indentOnInput, indentUnit, syntaxHighlighting } from "@codemirror/language";
import { setDiagnostics } from "@codemirror/lint";
import { EditorView, keymap, lineNumbers } from "@codemirror/view";
import { classHighlighter } from "@lezer/highlight";

export function create(parent, { text, label, onChange, onSubmit }) {
  const submit = () => (onSubmit(), true);
  const view = new EditorView({
    parent,
    doc: text,
    extensions: [
      python(),
      indentUnit.of("    "),
      indentOnInput(),
      bracketMatching(),
      history(),
      lineNumbers(),
      syntaxHighlighting(classHighlighter),
      keymap.of([
        { key: "Mod-Enter", run: submit },
        { key: "Shift-Enter", run: submit },
        indentWithTab,
        ...defaultKeymap,
        ...historyKeymap,
      ]),
      EditorView.lineWrapping,
      EditorView.contentAttributes.of({ "aria-label": label }),
      EditorView.updateListener.of((update) => update.docChanged && onChange(`${update.state.doc}`)),
    ],
  });
  // Or the page's own shortcuts would take keys such as "/".
  parent.addEventListener("keydown", (event) => event.stopPropagation());

  return {
    write(insert) {
      view.dispatch({ changes: { from: 0, to: view.state.doc.length, insert } });
    },
    pointTo(number, message) {
      const { doc } = view.state;
      const line = number && doc.line(Math.min(number, doc.lines));
      const faults = line ? [{ from: line.from, to: line.to, severity: "error", message }] : [];
      view.dispatch(setDiagnostics(view.state, faults));
    },
  };
}
