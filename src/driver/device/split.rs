//! Splitting a device into sub-devices.

use std::ptr::null_mut;

use super::{
    info::{Device, Origin},
    partition::{AffinityDomain, Partition, PartitionType},
};
use crate::driver::sys::{
    api::Raw,
    call::{Info, call, list, query},
    cl,
    error::{Result, fail},
    library::use_library,
    native::{Native, ObjectKind},
};

impl Device {
    fn ask(&self, name: u32) -> Result<Info> {
        // The built-in device has no way to be split.
        let Ok(api) = self.platform().api() else { return Ok(Info::default()) };
        // SAFETY: `self` keeps the device alive.
        unsafe { query!(in api, clGetDeviceInfo(self.as_raw(), name)) }
    }

    /// The ways in which it can be split; none for most GPUs.
    pub fn partition_types(&self) -> Result<Vec<PartitionType>> {
        let types = self.ask(cl::CL_DEVICE_PARTITION_PROPERTIES)?.list();
        Ok(types.into_iter().filter_map(PartitionType::from_raw).collect())
    }

    /// The domains that [`Partition::ByAffinity`] accepts.
    pub fn affinity_domains(&self) -> Result<Vec<AffinityDomain>> {
        let bits: u64 = self.ask(cl::CL_DEVICE_PARTITION_AFFINITY_DOMAIN)?.get();
        Ok(AffinityDomain::ALL.iter().copied().filter(|domain| bits & domain.raw() != 0).collect())
    }

    /// The device that this one was split from; none for a root device.
    pub fn parent(&self) -> Option<&Device> {
        self.origin().map(|origin| &origin.parent)
    }

    /// How its parent was split, with [`AffinityDomain::Next`] resolved; none for a root device.
    pub fn partition(&self) -> Option<&Partition> {
        self.origin().map(|origin| &origin.partition)
    }

    /// Splits the device.
    pub fn split(&self, partition: Partition) -> Result<Vec<Device>> {
        let (partition_type, values) = match &partition {
            Partition::Equally(units) => (PartitionType::Equally, vec![*units as isize]),
            Partition::ByCounts(counts) => {
                (PartitionType::ByCounts, counts.iter().map(|&count| count as isize).chain([0]).collect())
            }
            Partition::ByAffinity(domain) => (PartitionType::ByAffinity, vec![domain.raw() as isize]),
        };
        let units = self.limits().compute_units;
        let fits = |counts: &[u32]| {
            !counts.contains(&0) && (1..=u64::from(units)).contains(&counts.iter().copied().map(u64::from).sum())
        };
        let unsupported = || fail!(Unsupported, "{} cannot be split {partition:?}", self.name());
        let invalid = || fail!(Invalid, "{partition:?} does not fit the {units} compute units of {}", self.name());
        match &partition {
            _ if !self.partition_types()?.contains(&partition_type) => return Err(unsupported()),
            Partition::ByAffinity(domain) if !self.affinity_domains()?.contains(domain) => return Err(unsupported()),
            Partition::Equally(count) if !fits(&[*count]) => return Err(invalid()),
            Partition::ByCounts(counts) if !fits(counts) => return Err(invalid()),
            _ => {}
        }

        use_library(self.platform().api()?)?;
        let properties = [&[partition_type.raw()], values.as_slice(), &[0]].concat();
        // SAFETY: the properties end in zero, and `list` passes room for as many handles as it names.
        let ids = list(null_mut(), |room, ids, count| unsafe {
            call!(clCreateSubDevices(self.as_raw(), properties.as_ptr(), room, ids, count))
        })?;
        // Own them all first, so that a failure below releases every one.
        let natives: Vec<_> = ids.into_iter().map(|id| Native::new(Raw(id), ObjectKind::Device)).collect();
        natives.into_iter().map(|native| self.adopt(native, partition.clone())).collect()
    }

    fn adopt(&self, native: Native, mut partition: Partition) -> Result<Device> {
        let raw = native.raw();
        if let Partition::ByAffinity(domain) = &mut partition {
            // SAFETY: `native` keeps the device alive.
            let [_, used]: [isize; 2] = unsafe { query!(clGetDeviceInfo(raw, cl::CL_DEVICE_PARTITION_TYPE)) }?.get();
            *domain = AffinityDomain::from_raw(used as u64).unwrap_or(*domain);
        }
        let origin = Origin { _native: native, parent: self.clone(), partition };
        Device::describe(Raw(raw), self.platform().clone(), Some(origin))
    }
}
