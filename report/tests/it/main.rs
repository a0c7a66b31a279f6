mod charts;
mod output;
mod phrases;
mod pictures;
mod reading;

use spoolcast_model::steps::Plan;

const EXPLAINS: [(&str, &str); 3] = [
    ("translated_join", include_str!("../explains/translated_join.txt")),
    ("case_key", include_str!("../explains/case_key.txt")),
    ("old_release", include_str!("../explains/old_release.txt")),
];

/// The one plan in the text, as steps alone.
fn steps_of(text: &str) -> Plan {
    let mut plans = spoolcast_report::read_explain(text).unwrap();
    assert_eq!(plans.len(), 1, "{text}");
    plans[0].steps.iter_mut().filter(|step| !step.not_understood).for_each(|step| step.text = None);
    plans.remove(0)
}
