//! Draws as other samplers write them.

use gdag_table::draws::{join, parse};

#[test]
fn stans_comments_warm_up_and_own_columns_are_left_out() {
    let text = "# model = m\nlp__,accept_stat__,theta\n-9,0.1,99\n# Adaptation terminated\n# 1, 2, 3\n-7,0.9,2.5\n-8,0.8,0.5\n# \n#  Elapsed Time: 0.1 seconds";
    let draws = parse(text.as_bytes()).unwrap();
    assert_eq!(draws.names(), ["lp__", "theta"]);
    assert_eq!(draws.values(), [-7.0, 2.5, -8.0, 0.5]);
}

#[test]
fn cmdstanpys_chains_are_told_apart() {
    let draws =
        parse(b"chain__,iter__,draw__,theta\n2,1,3,7\n1,2,2,6\n1,1,1,5\n2,2,4,8\n").unwrap();
    assert_eq!(
        (draws.chains(), draws.values()),
        (2, &[5.0, 6.0, 7.0, 8.0][..])
    );
}

#[test]
fn files_are_joined_by_the_names_of_their_variables() {
    let first = parse(b"draw,a,b\n1,1,2\n2,3,4\n").unwrap();
    let joined = join(&first, &parse(b"draw,b,a\n1,6,5\n2,8,7\n").unwrap()).unwrap();
    assert_eq!(joined.chains(), 2);
    assert_eq!(joined.variable("a").unwrap(), [1.0, 3.0, 5.0, 7.0]);
    for (text, cause) in [
        ("draw,a\n1,1\n2,3\n", "`b`"),
        ("draw,a,b,c\n1,1,2,0\n2,3,5,0\n", "`c`"),
        ("draw,a,b\n1,1,2\n", "same length"),
        ("draw,a,b\n1,5,6\n2,7,8\n", "repeat"),
    ] {
        let message = join(&joined, &parse(text.as_bytes()).unwrap())
            .unwrap_err()
            .to_string();
        assert!(message.contains(cause), "{message}");
    }
}
