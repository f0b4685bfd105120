//! The `[scheduler]` and `[accounts]` tables.

use super::field::{Field, Result};
use crate::model::{Account, Amount, PolicyNames, SchedulerSettings};

pub fn settings(root: &Field, names: &PolicyNames) -> Result<SchedulerSettings> {
    let mut settings = SchedulerSettings::default();
    let Some(table) = root.get("scheduler") else {
        return Ok(settings);
    };
    let policy = |field: &Field, names: &[String]| {
        field
            .among(names.iter().map(String::as_str))
            .map(str::to_owned)
    };
    for (key, names, chosen) in [
        ("order", &names.order, &mut settings.order),
        ("backfill", &names.backfill, &mut settings.backfill),
        ("placement", &names.placement, &mut settings.placement),
    ] {
        if let Some(field) = table.get(key) {
            *chosen = policy(&field, names)?;
        }
    }
    for field in table.get("eviction").iter().flat_map(Field::items) {
        if field.shown().contains([',', ';']) {
            let fix = "write several as a list: `[\"priority\", \"reclaim\"]`";
            return Err(field.error("this is one text, not a list", fix));
        }
        let name = policy(&field, &names.eviction)?;
        if settings.eviction.contains(&name) {
            return Err(field.error(format!("`{name}` is listed twice"), "remove one"));
        }
        settings.eviction.push(name);
    }
    for (key, time) in [
        ("min_runtime", &mut settings.min_runtime),
        ("cycle", &mut settings.cycle),
        ("requeue_delay", &mut settings.requeue_delay),
        ("bf_interval", &mut settings.slurm.bf_interval),
        ("bf_resolution", &mut settings.slurm.bf_resolution),
        ("bf_window", &mut settings.slurm.bf_window),
        ("half_life", &mut settings.fair_share.half_life),
        ("max_age", &mut settings.fair_share.max_age),
        ("calc_period", &mut settings.fair_share.calc_period),
    ] {
        *time = table.read(key, Field::duration)?.unwrap_or(*time);
    }
    if let Some(weights) = table.get("weights") {
        for (key, weight) in [
            ("age", &mut settings.fair_share.age_weight),
            ("fairshare", &mut settings.fair_share.fairshare_weight),
            ("size", &mut settings.fair_share.size_weight),
        ] {
            *weight = weights.read(key, Field::number)?.unwrap_or(*weight);
        }
    }
    settings.backfill_depth = table
        .read("backfill_depth", Field::count)?
        .unwrap_or(settings.backfill_depth);
    settings.params = table
        .named("params")
        .iter()
        .map(|(name, value)| ((*name).to_owned(), value.shown()))
        .collect();
    Ok(settings)
}

pub fn accounts(root: &Field) -> Result<Vec<Account>> {
    let amount = |field: &Field| field.count().map(|count| Amount::whole(count.into()));
    let account = |(name, table): (&str, Field)| {
        if !table.has("quota") {
            table.refuse(&["borrow_limit"], "without a `quota`")?;
        }
        Ok(Account {
            name: name.to_owned(),
            share: table.read("share", Field::number)?.unwrap_or(1.0),
            quota: table.read("quota", amount)?,
            borrow_limit: table.read("borrow_limit", amount)?.unwrap_or_default(),
        })
    };
    root.named("accounts").into_iter().map(account).collect()
}
