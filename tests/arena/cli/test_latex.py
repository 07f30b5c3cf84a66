from arena.cli.tables import print_table


def test_text_stays_text_and_figures_are_typeset(capsys):
    print_table(["Name", "95%"], [[r"[a]_\input{x}&--$~", "-12 ±30"], ["*b-1", "≥406"]], "latex")
    assert capsys.readouterr().out.splitlines() == [
        r"\begin{tabular}{lr}",
        r"\toprule",
        r"Name & 95\% \\",
        r"\midrule",
        r"{[}a]\_\textbackslash{}input\{x\}\&-{}-\$\textasciitilde{} & $-$12 $\pm$30 \\",
        r"{*}b-1 & $\geq$406 \\",
        r"\bottomrule",
        r"\end{tabular}",
    ]
