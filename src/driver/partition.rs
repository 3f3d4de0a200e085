//! Splitting a device into sub-devices.

use std::ptr::null_mut;

use opencl_sys as cl;

use super::{
    Device, Result, fail,
    ffi::{self, Info, Raw, call, constants, query},
    store::{Kind, Native},
};

constants! {
    /// A way in which a device can be split.
    PartitionType: isize {
        Equally = CL_DEVICE_PARTITION_EQUALLY,
        ByCounts = CL_DEVICE_PARTITION_BY_COUNTS,
        ByAffinity = CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN,
    }
}

constants! {
    /// What the compute units of one sub-device have in common.
    AffinityDomain: u64 {
        Numa = CL_DEVICE_AFFINITY_DOMAIN_NUMA,
        L4Cache = CL_DEVICE_AFFINITY_DOMAIN_L4_CACHE,
        L3Cache = CL_DEVICE_AFFINITY_DOMAIN_L3_CACHE,
        L2Cache = CL_DEVICE_AFFINITY_DOMAIN_L2_CACHE,
        L1Cache = CL_DEVICE_AFFINITY_DOMAIN_L1_CACHE,
        /// The first of the others that splits the device.
        Next = CL_DEVICE_AFFINITY_DOMAIN_NEXT_PARTITIONABLE,
    }
}

/// How to split a device, or how one was split.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Partition {
    /// As many sub-devices as fit, each of this many compute units.
    Equally(u32),
    /// One sub-device for each count of compute units.
    ByCounts(Vec<u32>),
    /// One sub-device for each instance of the domain.
    ByAffinity(AffinityDomain),
}

/// What a sub-device came from. Root devices have none, so they are never released.
pub(super) struct Origin {
    _native: Native,
    parent: Device,
    partition: Partition,
}

impl Device {
    fn ask(&self, name: u32) -> Result<Info> {
        // SAFETY: `self` keeps the device alive.
        unsafe { query!(clGetDeviceInfo(self.as_raw(), name)) }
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

        let properties = [&[partition_type.raw()], values.as_slice(), &[0]].concat();
        // SAFETY: the properties end in zero, and `list` passes room for as many handles as it names.
        let ids = ffi::list(null_mut(), |room, ids, count| unsafe {
            call!(clCreateSubDevices(self.as_raw(), properties.as_ptr(), room, ids, count))
        })?;
        // Own them all first, so that a failure below releases every one.
        let natives: Vec<_> = ids.into_iter().map(|id| Native::new(Raw(id), Kind::Device)).collect();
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
