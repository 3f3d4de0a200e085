//! The hardware report.

use std::io::{self, Write};

use bevy_opencl::driver::{Context, Device, Platform};
use serde_json::{Value, json};

use crate::Result;

#[derive(clap::Args)]
pub struct Options {
    /// Prints JSON
    #[arg(long)]
    json: bool,
}

/// Keys and values in the order in which the text shows them.
type Facts = Vec<(&'static str, Value)>;

pub fn run(options: &Options) -> Result<()> {
    let (builtin, installed) = (Device::builtin(), Platform::all());
    if let (Err(_), Err(error)) = (&builtin, &installed) {
        return Err(error.clone().into());
    }
    let builtin =
        builtin.map_or_else(|error| vec![("error", json!(error.to_string()))], |device| device_facts(&device));
    let mut platforms = Vec::new();
    for platform in installed.clone().unwrap_or_default() {
        let mut facts = platform_facts(&platform);
        // One broken driver must not hide the others from a bug report.
        let devices = platform.devices().unwrap_or_else(|error| {
            facts.push(("error", json!(error.to_string())));
            Vec::new()
        });
        platforms.push((facts, devices.iter().map(device_facts).collect::<Vec<_>>()));
    }
    let mut summary = vec![("bevy_opencl", json!(env!("CARGO_PKG_VERSION"))), ("os", json!(std::env::consts::OS))];
    summary.push(match Context::best() {
        Ok(context) => ("default_device", json!(context.device().name())),
        Err(error) => ("error", json!(error.to_string())),
    });

    if let Err(error) = installed {
        summary.push(("no_driver", json!(error.to_string())));
    }

    let out = &mut io::stdout().lock();
    if options.json {
        let platforms = platforms.into_iter().map(|(facts, devices)| {
            Value::from_iter(
                facts.into_iter().chain([("devices", devices.into_iter().map(Value::from_iter).collect())]),
            )
        });
        summary.extend([("platforms", platforms.collect()), ("builtin", Value::from_iter(builtin))]);
        return Ok(writeln!(out, "{:#}", Value::from_iter(summary))?);
    }
    print(out, 0, &summary)?;
    for (index, (facts, devices)) in platforms.iter().enumerate() {
        writeln!(out, "\nPlatform {index}")?;
        print(out, 2, facts)?;
        if devices.is_empty() {
            writeln!(out, "  No devices")?;
        }
        for (index, facts) in devices.iter().enumerate() {
            writeln!(out, "\n  Device {index}")?;
            print(out, 4, facts)?;
        }
    }
    writeln!(out, "\nBuilt-in device")?;
    Ok(print(out, 4, &builtin)?)
}

fn platform_facts(platform: &Platform) -> Facts {
    vec![
        ("name", json!(platform.name())),
        ("vendor", json!(platform.vendor())),
        ("version", json!(platform.version().to_string())),
        ("profile", json!(platform.profile())),
        ("extensions", json!(platform.extensions())),
    ]
}

fn device_facts(device: &Device) -> Facts {
    // A device older than 1.2 does not know the questions about splitting.
    fn names(list: std::result::Result<Vec<impl std::fmt::Debug>, impl Sized>) -> Value {
        list.unwrap_or_default().iter().map(|item| format!("{item:?}")).collect()
    }
    let limits = device.limits();
    vec![
        ("name", json!(device.name())),
        ("vendor", json!(device.vendor())),
        ("vendor_id", json!(format!("{:#x}", device.vendor_id()))),
        ("uuid", json!(device.uuid().map(|uuid| format!("{:032x}", u128::from_be_bytes(uuid))))),
        ("type", json!(format!("{:?}", device.device_type()))),
        ("version", json!(device.version().to_string())),
        ("c_version", json!(device.c_version().to_string())),
        ("driver_version", json!(device.driver_version().to_string())),
        ("profile", json!(device.profile())),
        ("compute_units", json!(limits.compute_units)),
        ("clock_mhz", json!(limits.clock_mhz)),
        ("max_group_size", json!(limits.group_size)),
        ("max_group_extent", json!(limits.group_extent)),
        ("global_memory_bytes", json!(limits.global_memory)),
        ("local_memory_bytes", json!(limits.local_memory)),
        ("max_constant_bytes", json!(limits.constant_buffer)),
        ("max_allocation_bytes", json!(limits.allocation)),
        ("alignment_bytes", json!(limits.alignment)),
        ("images", json!(device.has_images())),
        ("max_image_2d", json!(limits.image_2d)),
        ("max_image_3d", json!(limits.image_3d)),
        ("max_image_layers", json!(limits.image_layers)),
        ("max_image_buffer", json!(limits.image_buffer)),
        ("doubles", json!(device.has_doubles())),
        ("halves", json!(device.has_halves())),
        ("unified_memory", json!(device.has_unified_memory())),
        ("little_endian", json!(device.is_little_endian())),
        ("out_of_order_queues", json!(device.has_out_of_order_queues())),
        ("partition_types", names(device.partition_types())),
        ("affinity_domains", names(device.affinity_domains())),
        ("extensions", json!(device.extensions())),
    ]
}

fn print(out: &mut impl Write, indent: usize, facts: &Facts) -> io::Result<()> {
    const VALUE_COLUMN: usize = 26;
    facts
        .iter()
        .try_for_each(|(key, value)| writeln!(out, "{:indent$}{key:1$}{2}", "", VALUE_COLUMN - indent, text(value)))
}

fn text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Bool(has) => (if *has { "yes" } else { "no" }).to_owned(),
        Value::Number(number) => number.to_string(),
        Value::Array(items) if !items.is_empty() => items.iter().map(text).collect::<Vec<_>>().join(" "),
        _ => "none".to_owned(),
    }
}
