use crate::common::{build, example};
use rav::Pass;

#[test]
fn each_pass_of_the_coarse_robot() {
    let build = build(&example("robot_coarse"));
    for pass in Pass::ALL {
        insta::assert_snapshot!(pass.name(), build.emit(pass).unwrap());
    }
    insta::assert_snapshot!("summary", format!("{:#}", serde_json::json!(build.summary)));
}
