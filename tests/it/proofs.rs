//! `spoolcast rules prove`. The tests that need Z3 run with `--ignored`.

use serde_json::json;

use crate::{Folder, Run, binary, run, spoolcast};

const RULES: &str = "
rule right
  match    (= ?x ?x)
  if       (not-null ?x)
  replace  true
rule wrong
  match    (= ?x ?x)
  replace  true
rule of-texts
  match    (upper (upper ?x))
  replace  (upper ?x)
";

/// Runs `rules prove` with nothing but `folder` on PATH.
fn prove_with_path(folder: &Folder, args: &[&str]) -> Run {
    run(binary().current_dir(folder.path()).env("PATH", folder.path()).args(["rules", "prove"]).args(args))
}

#[test]
#[ignore = "needs Z3"]
fn the_rules_that_are_listed_as_proved_are_those_that_are() {
    let listed = spoolcast(&["rules", "list", "--format", "json"]).json();
    let listed = listed["rules"].as_array().unwrap();
    let mut args = vec!["rules", "prove", "--format", "json"];
    args.extend(listed.iter().map(|rule| rule["name"].as_str().unwrap()));
    let run = spoolcast(&args);
    let proofs = run.json();
    for (position, rule) in listed.iter().enumerate() {
        let proof = &proofs["rules"][position];
        assert_eq!(proof["proved"], rule["evidence"][0] == "proved", "{proof}");
    }
    assert_eq!(run.code, 0);
}

#[test]
#[ignore = "needs Z3"]
fn a_users_rules_are_proved_or_refuted() {
    let folder = Folder::of(&[("mine.rules", RULES)]);
    let prove = |more: &[&str]| folder.run(&[&["rules", "prove", "--rules-file", "mine.rules"], more].concat());
    let all = prove(&[]);
    assert_eq!(all.code, 1);
    for words in
        ["UNKNOWN becomes TRUE\n      ?x is NULL (INTEGER)", "not translated: `upper`", "1 of 3 proved, 1 refuted"]
    {
        assert!(all.stdout.contains(words), "{}", all.stdout);
    }
    let others = prove(&["right", "of-texts", "--guards", "--format", "json"]);
    assert_eq!(others.code, 0);
    let case = &others.json()["rules"][0]["cases"][0];
    assert_eq!((&case["result"], &case["guards"][0]["result"]), (&json!("proved"), &json!("refuted")));
}

#[test]
fn without_z3_there_is_only_the_script() {
    let folder = Folder::of(&[("mine.rules", RULES)]);
    let proof = prove_with_path(&folder, &["push-not"]);
    assert!(proof.code == 2 && proof.stderr.contains("pip install z3-solver"), "{}", proof.stderr);
    let script = prove_with_path(&folder, &["--rules-file", "mine.rules", "--format", "smt"]);
    assert!(script.code == 0 && script.stdout.contains("; wrong: (= ?x ?x)\n\n; ?x is INTEGER\n"), "{}", script.stdout);
}

#[test]
#[cfg(unix)]
fn a_solver_without_an_answer_proves_nothing() {
    use std::os::unix::fs::PermissionsExt;

    for (answer, words) in
        [("unknown", "time limit"), ("unsat", "never applies"), ("nonsense", "Z3 answered `nonsense`")]
    {
        let solver =
            format!("#!/bin/sh\nwhile read -r line; do [ \"$line\" = '(check-sat)' ] && echo {answer}; done\n");
        let folder = Folder::of(&[("z3", &solver)]);
        std::fs::set_permissions(folder.path().join("z3"), PermissionsExt::from_mode(0o755)).unwrap();
        let Run { code, stdout, stderr } = prove_with_path(&folder, &["push-not"]);
        assert!(code == 1 && (stdout.contains(words) || stderr.contains(words)), "{stdout}{stderr}");
    }
}

#[test]
fn a_users_rule_does_not_inherit_the_proof_of_its_namesake() {
    let folder = Folder::of(&[("mine.rules", "rule push-not\n  match (not ?x)\n  replace ?x\n")]);
    let listed = folder.run(&["rules", "list", "--rules-file", "mine.rules", "--format", "json"]).json();
    assert_eq!(listed["rules"][0]["evidence"], json!([]));
}
