//! Which nodes a job gets.

use super::Case;

fn without(nodes: &str) -> String {
    format!(
        "disruptions.off = {{ cause = 'disable', nodes = 'n-[{nodes}]', at = 0, duration = 100 }}"
    )
}

#[test]
fn each_placement_takes_other_whole_nodes() {
    // The racks have 0 to 3, 5 and 7, and 9 to 11 free.
    for (placement, nodes) in [
        ("first_fit", "n-[0-1]"),
        ("best_fit", "n-[5,7]"),
        ("spread", "n-[0,9]"),
        ("consecutive", "n-[9-10]"),
    ] {
        let settings = format!(
            "pools.n.topology.rack.nodes = 4\nscheduler.placement = '{placement}'\n{}",
            without("4,6,8")
        );
        let case = Case::run(12, &settings, "a,0,2,10");
        assert_eq!(case.attempts(), format!("a 0-10 {nodes}"), "{placement}");
    }
}

#[test]
fn each_placement_takes_another_part_of_a_node() {
    // `a` and `b` leave 2, 1 and 4 free.
    for (placement, node) in [("first_fit", 0), ("best_fit", 1), ("spread", 2)] {
        let settings =
            format!("pools.n.accelerators_per_node = 4\nscheduler.placement = '{placement}'");
        let case = Case::run(3, &settings, "a,0,2,10 b,0,3,10 c,0,1,10");
        assert_eq!(
            case.attempts(),
            format!("a 0-10 n-0; b 0-10 n-1; c 0-10 n-{node}")
        );
    }
}

#[test]
fn consecutive_takes_the_longest_run_when_none_is_enough() {
    // Of the runs 0 to 1, 3, and 5 to 7, it takes the last, and then the shortest that will do.
    let settings = format!("scheduler.placement = 'consecutive'\n{}", without("2,4"));
    assert_eq!(
        Case::run(8, &settings, "a,0,4,10").attempts(),
        "a 0-10 n-[3,5-7]"
    );
}

#[test]
fn wiring_decides_what_one_bad_node_costs() {
    for (wiring, nodes) in [("any", "0-1,3-4"), ("optical", "0-1,4-5"), ("fixed", "4-7")] {
        let cube = format!("pools.n.topology.cube = {{ nodes = 2, wiring = '{wiring}' }}");
        let case = Case::run(8, &format!("{cube}\n{}", without("2")), "a,0,4,10");
        assert_eq!(case.attempts(), format!("a 0-10 n-[{nodes}]"));
    }
}

#[test]
fn slices_wait_until_all_have_a_domain() {
    // Four nodes are free, but only one rack has two of them.
    let settings = format!("pools.n.topology.rack.nodes = 2\n{}", without("1,3"));
    let case = Case::run(6, &settings, ",slices,within a,0,2,10,2,rack");
    assert_eq!(case.attempts(), "a 100-110 n-[0-1]; a 100-110 n-[2-3]");
}

#[test]
fn a_share_does_not_straddle_accelerators() {
    // 0.8 is free in all, but only 0.4 on each.
    let jobs = "a,0,0.6,10 b,0,0.6,20 c,0,0.6,10 d,0,0.4,10";
    let case = Case::run(1, "pools.n.accelerators_per_node = 2", jobs);
    assert_eq!(
        case.attempts(),
        "a 0-10 n-0; b 0-20 n-0; d 0-10 n-0; c 10-20 n-0"
    );
}

#[test]
fn cpus_and_memory_can_fill_a_node_first() {
    let settings = "pools.n.accelerators_per_node = 4
        pools.n.cpus_per_node = 16
        pools.n.memory_per_node = '64G'";
    let jobs = ",cpus,memory a,0,1,10,10,40G b,0,1,10,7,1G c,0,1,10,1,25G d,0,1,10,17,1G";
    let case = Case::run(1, settings, jobs);
    assert_eq!(case.attempts(), "a 0-10 n-0; b 10-20 n-0; c 10-20 n-0");
    assert_eq!(case.job("d", "state"), "rejected");
}

#[test]
fn an_attempt_spans_a_partition_only_if_it_must() {
    let settings =
        "pools.m = { nodes = 2, accelerators_per_node = 1 }\npartitions.both = ['n', 'm']";
    let case = Case::run(
        1,
        settings,
        ",pool a,0,2,10,both b,10,3,10,both c,20,3,10,n;m",
    );
    assert_eq!(case.attempts(), "a 0-10 m-[0-1]; b 10-20 n-0,m-[0-1]");
    assert_eq!(case.job("c", "state"), "rejected");
}

#[test]
fn best_fit_finds_the_tightest_node_in_any_pool_that_it_spans() {
    // `c` needs a node and one more accelerator. `n-0` has 3 unused, and `m-0` 1.
    let settings = "pools.n.accelerators_per_node = 4
        pools.m = { nodes = 1, accelerators_per_node = 4 }
        pools.k = { nodes = 1, accelerators_per_node = 4 }
        partitions.all = ['n', 'm', 'k']";
    let case = Case::run(1, settings, ",pool a,0,1,10,n b,0,3,10,m c,0,5,10,all");
    assert_eq!(case.attempts(), "a 0-10 n-0; b 0-10 m-0; c 0-10 m-0,k-0");
}

#[test]
fn a_reservation_counts_domains_and_not_totals() {
    // `big` needs a whole rack, and is promised the first at 100. `x` would get `n-1`, and two
    // nodes would still be free then, but not in one rack.
    for backfill in ["easy", "conservative"] {
        let settings = format!(
            "pools.n.topology.rack.nodes = 2
            scheduler = {{ backfill = '{backfill}', placement = 'first_fit' }}"
        );
        let jobs = ",within a,0,1,100, b,0,1,5, c,0,1,500, d,0,1,100, big,1,2,10,rack x,10,1,200,";
        let case = Case::run(4, &settings, jobs);
        assert_eq!(
            [case.job("big", "start_s"), case.job("x", "start_s")],
            ["100", "100"]
        );
    }
}
