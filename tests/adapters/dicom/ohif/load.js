// Prints the annotations that OHIF draws for a report: node load.js report.dcm
// The loader and the DICOM parser are OHIF's own. The viewer round them is a stand-in that has every frame open.
const fs = require("node:fs");
const Module = require("node:module");
const { DicomMessage, DicomMetaDictionary } = require("dcmjs").data;

const FRAMES = 200;
const drawn = [];

// It answers any use, for the parts of the viewer that loading does not depend on.
const anything = (known = {}) =>
  new Proxy(function () {}, {
    get: (_, name) => (name in known ? known[name] : name === Symbol.toPrimitive ? () => "" : anything()),
    apply: () => anything(),
    construct: () => anything(),
  });

const viewer = {
  "@ohif/core": anything({
    utils: anything({ sortDisplaySetsCopy: (displaySets) => displaySets }),
    classes: anything({ MetadataProvider: { getUIDsFromImageID: JSON.parse } }),
  }),
  "@cornerstonejs/core": anything({ utilities: anything({ imageToWorldCoords: (_, point) => point }) }),
  "@cornerstonejs/tools": anything({ annotation: anything({ state: { addAnnotation: (each) => drawn.push(each) } }) }),
};
const loaderFile = require.resolve("@ohif/extension-cornerstone-dicom-sr");
const load = Module._load;
Module._load = (name, parent) => (parent.filename === loaderFile ? (viewer[name] ?? anything()) : load(name, parent));
const extension = require(loaderFile).default;

const bytes = new Uint8Array(fs.readFileSync(process.argv[2]));
const report = DicomMetaDictionary.naturalizeDataset(DicomMessage.readFile(bytes.buffer).dict);
const objects = [report.CurrentRequestedProcedureEvidenceSequence, report.PertinentOtherEvidenceSequence ?? []]
  .flat()
  .flatMap((study) => study.ReferencedSeriesSequence)
  .flatMap((series) => series.ReferencedSOPSequence)
  .map((each) => ({ SOPInstanceUID: each.ReferencedSOPInstanceUID }));
const getImageIdsForDisplaySet = (object) =>
  Array.from({ length: FRAMES }, (_, index) => JSON.stringify({ ...object, frameNumber: index + 1 }));

const [handler] = extension.getSopClassHandlerModule({
  servicesManager: {
    services: {
      displaySetService: anything({ activeDisplaySets: objects }),
      measurementService: { getSourceMappings: () => [] },
      customizationService: { getCustomization: () => undefined },
    },
  },
  extensionManager: { getDataSources: () => [{ getImageIdsForDisplaySet }] },
});
const [displaySet] = handler.getDisplaySetsFromSeries([report]);

const print = (error) => {
  const annotations = drawn.map(({ metadata, data }) => ({
    uid: data.TrackingUniqueIdentifier,
    ...JSON.parse(metadata.referencedImageId),
    point: data.handles.points[0],
    label: data.label,
  }));
  console.log(JSON.stringify({ annotations, error: error?.message }));
};
displaySet.load().then(() => print(), print);
