using System;
using System.Collections;
using System.Collections.Generic;
using UnityEngine;

namespace EyetrackVR
{
    /// <summary>Turns live gaze into a ray in the world, with the head's pose at each sample's own time.</summary>
    [AddComponentMenu("eyetrack_vr/World Gaze")]
    public sealed class WorldGaze : LinkedBehaviour
    {
        const float UsableConfidence = 0.6f;
        const double StaleS = 0.2;
        const int MostWaiting = 1000;  // they pile up while nothing is rendered

        /// <summary>Gives every sample, valid or not, just before the next frame is rendered.</summary>
        public event Action<GazeSample> Sampled = delegate { };

        readonly HeadHistory history = new HeadHistory();
        readonly Queue<Dictionary<string, object>> waiting = new Queue<Dictionary<string, object>>();
        GazeSample latest;

        /// <summary>Gives the newest sample. False if it is not valid, or older than 0.2 s.</summary>
        public bool TryGetLatest(out GazeSample sample)
        {
            sample = latest;
            return sample != null && sample.IsValid && Math.Abs(link.NowS - sample.TimeS) < StaleS;
        }

        protected override void Attach()
        {
            link.Received += Receive;
            link.Rendering += Place;
        }

        protected override void Detach()
        {
            link.Received -= Receive;
            link.Rendering -= Place;
            waiting.Clear();
        }

        void Receive(string topic, Dictionary<string, object> datum)
        {
            if (topic.StartsWith("gaze.3d.", StringComparison.Ordinal))
                waiting.Enqueue(datum);
            if (waiting.Count > MostWaiting)
                waiting.Dequeue();
        }

        // A sample can be newer than the last frame's pose, so it waits for this frame's.
        void Place(HeadPose newest)
        {
            history.Add(newest);
            while (waiting.Count > 0)
            {
                latest = InWorld(waiting.Dequeue());
                Sampled(latest);
            }
        }

        GazeSample InWorld(Dictionary<string, object> datum)
        {
            var sample = new GazeSample
            {
                TimeS = Fields.Number(datum["timestamp"]),
                Confidence = (float)Fields.Number(datum["confidence"]),
                VergenceDistance = float.NaN,
                Right = new EyeSample(Fields.At(datum, "eyetrack_vr", "eyes", "0")),
                Left = new EyeSample(Fields.At(datum, "eyetrack_vr", "eyes", "1")),
            };
            HeadPose head;
            if (!history.TryGet(sample.TimeS, out head))
                return sample;
            var mm = (IList)datum["gaze_point_3d"];  // y down
            Vector3 localM = new Vector3(Convert.ToSingle(mm[0]), -Convert.ToSingle(mm[1]), Convert.ToSingle(mm[2])) / 1000;
            // The stock gazer puts the point behind the head when its rays diverge.
            sample.WorldRay = new Ray(head.Position, head.Rotation * (localM.z < 0 ? -localM : localM));
            sample.IsValid = sample.Confidence >= UsableConfidence;
            if (datum.ContainsKey("gaze_normals_3d"))
                sample.VergenceDistance = localM.z < 0 ? float.PositiveInfinity : localM.magnitude * head.Scale;
            return sample;
        }
    }
}
