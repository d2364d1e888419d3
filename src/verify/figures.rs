//! The figures of `summary.json`. Each is taken out as it is checked, so that none is passed over.

use serde::Serialize;
use serde_json::Value;

use super::Rejection;
use super::rejection::Checked;
use crate::format::summary::ESTIMATES;

/// Sums of volumes, and bounds on rounding, may differ by this share from one release to the next.
const TOLERANCE: f64 = 1e-9;

pub struct Figures(pub Value);

fn are_close(stated: &Value, found: &Value) -> bool {
    match (stated, found) {
        (Value::Array(a), Value::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| are_close(a, b)),
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| are_close(a, b)))
        }
        (Value::Number(a), Value::Number(b)) if b.is_f64() => {
            a.as_f64().zip(b.as_f64()).is_some_and(|(a, b)| (a - b).abs() <= TOLERANCE * b.abs())
        }
        _ => stated == found,
    }
}

/// Removes what `path` leads to, in which `*` stands for every name.
fn remove(value: &mut Value, path: &[&str]) {
    let (Some(fields), [first, rest @ ..]) = (value.as_object_mut(), path) else { return };
    if rest.is_empty() {
        fields.remove(*first);
    }
    for (_, field) in fields.iter_mut().filter(|(name, _)| [name.as_str(), "*"].contains(first)) {
        remove(field, rest);
    }
}

fn first_figure(value: &Value) -> Option<String> {
    let Value::Object(fields) = value else { return Some(String::new()) };
    fields.iter().find_map(|(name, field)| Some(format!(".{name}{}", first_figure(field)?)))
}

impl Figures {
    /// Null if there is no such figure.
    pub fn take(&mut self, path: &[&str]) -> Value {
        let Some((last, parents)) = path.split_last() else { return Value::Null };
        let parent = parents.iter().try_fold(&mut self.0, |value, name| value.get_mut(name));
        parent.and_then(|parent| parent.as_object_mut()?.remove(*last)).unwrap_or_default()
    }

    pub fn confirm(&mut self, path: &[&str], found: impl Serialize) -> Checked {
        let (stated, found) = (self.take(path), serde_json::json!(found));
        are_close(&stated, &found).then_some(()).ok_or_else(|| {
            Rejection::Unconfirmed(format!("summary.json gives `{}` as {stated}, but it is {found}", path.join(".")))
        })
    }

    /// Checks that nothing but estimates is left.
    pub fn finish(&mut self) -> Checked {
        for path in ESTIMATES {
            remove(&mut self.0, &path.split('.').collect::<Vec<_>>());
        }
        first_figure(&self.0).map_or(Ok(()), |name| {
            Err(Rejection::Unconfirmed(format!(
                "summary.json has `{}`, which nothing confirms",
                name.trim_start_matches('.')
            )))
        })
    }
}
