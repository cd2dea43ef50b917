//! The outcome of a choice, and its explanation.

use crate::text::keywords;
use crate::{Descriptor, Error, ErrorKind, Origin, Position, Preference, Problem, Result};
use crate::{Inventory, knowledge::identity};
use serde::Serialize;
use std::collections::{HashMap, HashSet};
use std::fmt;

keywords! {
    /// What became of one device.
    pub enum Verdict ("a verdict") {
        /// It won.
        Chosen = "chosen",
        /// It would do, but another is better.
        Outranked = "outranked",
        /// The selector does not match it.
        Unmatched = "unmatched",
        /// It cannot do the work.
        Unfit = "unfit",
        /// It failed when it was tried.
        Broken = "broken",
        /// A rule keeps it out.
        Denied = "denied",
    }
}

/// The verdict on one device.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Assessment {
    /// Which device.
    pub position: Position,
    /// Its [label](Descriptor::label).
    pub name: String,
    /// What became of it.
    pub verdict: Verdict,
    /// Why, as the rest of a sentence that starts with its name.
    pub reason: String,
    /// How long the workload would take on it, if there is one and the device would do.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prediction: Option<super::Prediction>,
}

/// The chosen device, and why each other one lost. It displays as the whole explanation.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Decision {
    /// The winner, if any device fits.
    pub chosen: Option<Descriptor>,
    /// All the winners, best first, if a [count](crate::Request::count) was asked for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub all_chosen: Vec<Descriptor>,
    /// Which of the variants on offer it is to run. If there were several offers, this is for the first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub variant: Option<usize>,
    /// The same for every offer, in the order that they were made.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub variants: Vec<usize>,
    /// Every device, in the inventory's order.
    pub devices: Vec<Assessment>,
    /// The devices that would do, best first.
    pub ranking: Vec<Position>,
    /// The rule that decided.
    #[serde(rename = "rule", serialize_with = "as_text")]
    pub preference: Preference,
    /// Anything else that the user should know.
    pub notes: Vec<String>,
    /// Why drivers are missing from the machine.
    pub problems: Vec<Problem>,
}

fn as_text<S: serde::Serializer>(preference: &Preference, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(preference)
}

impl Decision {
    /// The winner, or an [`ErrorKind::NoDevice`] that holds the explanation.
    pub fn device(&self) -> Result<&Descriptor> {
        self.chosen.as_ref().ok_or_else(|| Error::new(ErrorKind::NoDevice, self))
    }

    /// The best route to each piece of hardware that would do, best first. `inventory` is the one decided on.
    pub(super) fn distinct<'a>(&self, inventory: &'a Inventory) -> Vec<&'a Descriptor> {
        let devices: Vec<_> = inventory.devices().collect();
        let cards = identity::representatives(&devices);
        let indices: HashMap<_, _> =
            devices.iter().enumerate().map(|(index, device)| (device.position, index)).collect();
        let mut seen = HashSet::new();
        let ranked = self.ranking.iter().filter_map(|position| indices.get(position));
        ranked.filter(|&&index| seen.insert(cards[index])).map(|&index| devices[index]).collect()
    }

    /// The outcome in one line.
    pub fn summary(&self) -> String {
        match &self.chosen {
            Some(_) if self.all_chosen.len() > 1 => {
                format!("chose {} devices by {}", self.all_chosen.len(), self.preference)
            }
            Some(device)
                if self.preference.origin == Origin::Unset && self.devices.iter().any(|it| it.prediction.is_some()) =>
            {
                format!("chose {device} by predicted time")
            }
            Some(device) => format!("chose {device} by {}", self.preference),
            None if self.preference.origin != Origin::Unset => format!("no device fits {}", self.preference),
            None if self.devices.is_empty() => "no compute device was found".into(),
            None => "no device fits".into(),
        }
    }
}

impl fmt::Display for Decision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.summary())?;
        for Assessment { position, name, verdict, reason, .. } in &self.devices {
            write!(f, "\n  {position:<11} {verdict:<9}  {name} {reason}")?;
        }
        self.notes.iter().try_for_each(|note| write!(f, "\nnote: {note}"))?;
        self.problems.iter().try_for_each(|problem| write!(f, "\n{problem}"))
    }
}
