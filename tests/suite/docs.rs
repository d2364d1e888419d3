#[test]
fn every_spec_in_the_docs_is_proven() {
    for page in [include_str!("../../README.md"), include_str!("../../docs/language.md")] {
        let specs: Vec<_> = page.split("```rav").skip(1).filter_map(|rest| rest.split("```").next()).collect();
        assert!(!specs.is_empty());
        for spec in specs {
            assert_eq!(crate::common::build(spec).summary.verdict, rav::Verdict::Proven, "{spec}");
        }
    }
}
