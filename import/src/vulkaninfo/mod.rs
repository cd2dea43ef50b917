//! `vulkaninfo`: in full or as a summary, new or old, whole or through `grep`.

mod describe;

use crate::paste::{Line, number};
use devpick_core::graphics::Heap;
use devpick_core::{Backend, Inventory, PlatformRecord, Problem, Result};
use std::collections::{BTreeMap, HashMap};

/// Each device has these once, at its start.
const HEAD: [&str; 6] = ["apiVersion", "driverVersion", "vendorID", "deviceID", "deviceType", "deviceName"];

/// What is said of one device.
#[derive(Default)]
struct Record<'a> {
    index: u32,
    /// The first value of each.
    fields: HashMap<&'a str, &'a str>,
    /// The items of each list of numbers, such as a workgroup's extents.
    lists: HashMap<&'a str, Vec<&'a str>>,
    heaps: Vec<Heap>,
    /// The field or list that the last line belonged to.
    last: &'a str,
}

pub fn parse(lines: &[Line]) -> Result<Option<Inventory>> {
    let has_headings = lines.iter().any(|line| heading(&line.text).is_some());
    let is_named = lines
        .iter()
        .any(|line| line.text.to_ascii_lowercase().contains("vulkaninfo") || line.text.starts_with("GPU id"));
    let (mut records, mut has_lost_value) = (Vec::<Record>::new(), false);
    for line in lines {
        let field = field(&line.text);
        // Another `grep` would tell of the same devices again.
        if line.command().is_some() && !has_headings && !records.is_empty() {
            break;
        }
        if let Some(index) = heading(&line.text) {
            records.pop_if(|last| last.is_empty());
            // A second listing repeats the first.
            if records.last().is_some_and(|last| index <= last.index) {
                break;
            }
            records.push(Record { index, ..Record::default() });
        } else if let Some((key, _)) = field.filter(|(key, _)| !has_headings && HEAD.contains(key))
            && records.last().is_none_or(|last| last.fields.contains_key(key))
        {
            records.push(Record { index: records.len() as u32, ..Record::default() });
        }
        let Some(record) = records.last_mut() else { continue };
        if let Some((key, _)) = field {
            has_lost_value = line.unfinished && !key.ends_with("UUID");
        }
        if !has_lost_value {
            record.read(&line.text);
        }
    }
    if records.iter().all(Record::is_empty) {
        records = mentioned(lines);
    }
    let has_banner = lines.iter().any(|line| matches!(&*line.text, "VULKANINFO" | "VULKAN INFO"));
    let is_whole = |record: &Record| ["deviceName", "deviceType"].iter().all(|key| record.fields.contains_key(key));
    // Other programs' logs have a `deviceName` too.
    let is_credible =
        |record: &Record| is_whole(record) || record.fields.contains_key("deviceName") && (has_headings || is_named);
    if !has_banner && !records.iter().any(is_credible) {
        return Ok(None);
    }
    Inventory::check_counts(1, records.len())?;
    let cut_off = has_lost_value || !has_headings || !records.iter().all(is_whole);
    let problem = cut_off.then(|| Problem::new(Backend::Wgpu, "the output of vulkaninfo is cut off or filtered"));
    let devices = records.iter().filter(|record| !record.is_empty()).map(describe::device).collect();
    let platform = PlatformRecord::new(Backend::Wgpu, "Vulkan", devices);
    Ok(Some(Inventory::new(vec![platform], problem.into_iter().collect())))
}

/// The devices in lines such as `GPU id = 0 (NAME)`, which come again for each layer.
fn mentioned(lines: &[Line]) -> Vec<Record<'_>> {
    let mentions = lines.iter().filter_map(|line| {
        let (index, name) = line.text.strip_prefix("GPU id")?.trim_start_matches([' ', '=', ':']).split_once(" (")?;
        Some((index.parse().ok()?, name.trim_end_matches(':').strip_suffix(')')?))
    });
    let record = |(index, name)| Record { index, fields: [("deviceName", name)].into(), ..Record::default() };
    mentions.collect::<BTreeMap<_, _>>().into_iter().map(record).collect()
}

/// The index in `GPU0:`, which old versions write without the colon.
fn heading(text: &str) -> Option<u32> {
    text.strip_prefix("GPU")?.trim_end_matches(':').parse().ok()
}

fn field(text: &str) -> Option<(&str, &str)> {
    text.split_once(" = ")
}

impl<'a> Record<'a> {
    fn is_empty(&self) -> bool {
        !HEAD.iter().any(|key| self.fields.contains_key(key))
    }

    fn read(&mut self, text: &'a str) {
        let heap = self.heaps.last_mut().filter(|_| self.last == "memoryHeaps");
        match (field(text), heap) {
            _ if text.starts_with("memoryHeaps[") => {
                self.last = "memoryHeaps";
                self.heaps.push(Heap::default());
            }
            (Some(("size", size)), Some(heap)) => heap.bytes = number(size).unwrap_or(0),
            (_, Some(heap)) if !text.starts_with("memoryType") => heap.is_local |= text.contains("HEAP_DEVICE_LOCAL"),
            // A list's items follow its length. Old versions number them instead.
            (Some((key, _)), _) if let Some(list) = key.strip_suffix(": count") => self.last = list,
            (Some((key, value)), _) => match key.split_once('[') {
                Some((list, _)) => self.lists.entry(list).or_default().push(value),
                None => (self.last, _) = ("", self.fields.entry(key).or_insert(value)),
            },
            (None, _) if number(text).is_some() => self.lists.entry(self.last).or_default().push(text),
            (None, _) => self.last = "",
        }
    }
}
